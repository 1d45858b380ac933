# Exports real tables from R's packages, with the class last: Rscript panel.R FOLDER
folder <- commandArgs(TRUE)[1]
from <- function(package, name, set = name) {
  found <- new.env()
  data(list = set, package = package, envir = found)
  get(name, found)
}
put <- function(name, table, class, drop = NULL) {
  labels <- table[[class]]
  table <- Filter(is.numeric, as.data.frame(table)[setdiff(names(table), c(class, drop))])
  table$class <- labels
  set.seed(0)
  rows <- sort(sample(nrow(table), min(nrow(table), 3000)))
  write.csv(table[rows, ], file.path(folder, paste0(name, ".csv")), row.names = FALSE, na = "")
}
put("biopsy", from("MASS", "biopsy"), "class")
put("cells", from("modeldata", "cells"), "class")
put("credit", from("modeldata", "credit_data"), "Status")
put("golub", data.frame(t(from("multtest", "golub")), y = from("multtest", "golub.cl", "golub")), "y")
put("hpc", from("modeldata", "hpc_data"), "class")
spectra <- from("pls", "mayonnaise")
put("mayonnaise", data.frame(unclass(spectra$NIR), y = spectra$oil.type)[c(TRUE, FALSE, FALSE), ], "y")
put("olitos", from("rrcov", "olitos"), "grp")
put("oslo-plants", from("rrcov", "OsloTransect"), "X.FLITHO", c("X.ID", "XCOO", "YCOO", "XCOO_km", "YCOO_km", "ALT"))
put("satellite", from("mlbench", "Satellite"), "classes")
put("scat", from("modeldata", "scat"), "Species", "Year")
put("sonar", from("mlbench", "Sonar"), "Class")
put("spam", from("kernlab", "spam"), "type")
put("thyroid", from("mclust", "thyroid"), "Diagnosis")
put("wdbc", from("mclust", "wdbc"), "Diagnosis", "ID")
