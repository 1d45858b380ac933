"""The local web page that `discrim serve` opens.

The scripts in `static/` keep each tab's state, and ask the server for the rest.

- `server` listens on this machine alone, and `guard` keeps other sites out.
- `app` has the routes, and `store` the uploaded and finished files.
- `jobs` runs analyses in the background.
- `form`, `parameters` and `sample` convert between what the page shows or sends and the library's
  own objects, and `wording` puts messages in the page's words.
"""
