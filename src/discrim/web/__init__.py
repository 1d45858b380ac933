"""The local web page that `discrim serve` opens.

The scripts in `static/` keep each tab's state, and ask the server for the rest.

- `server` listens on this machine alone, and `guard` keeps other sites out.
- `app` has the routes, and `store` the uploaded and finished files.
- `orders` are analyses to run, `products` the files made from them, and `jobs` makes those in the
  background. `earlier` turns finished analyses into a comparison.
- `form`, `roles`, `preview`, `parameters`, `pasting` and `sample` convert between what the page
  shows or sends and the library's own objects.
- `wording` puts messages in the page's words, and `problems` gives them their buttons.
"""
