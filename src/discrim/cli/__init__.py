"""The command line.

`main` starts the program and decides how it ends, and `commands` declares the commands with their
options, which `help_text` lays out. The other modules do the commands' work. Each has a function
`run(command, translator, ...)`, which takes the arguments and options by name, and each is
imported only when its command is run, so that `discrim --help` is quick.

`window` is a second way in: the program that a double-click starts in the Windows download.
"""
