"""Segments screenshots of web pages into regions.

In the order of the data: `screenshot` decodes and shrinks the picture, `model` estimates its
density and runs the network on `tiles`, and `boxes` fits rectangles to the class probabilities.
`pipeline` shows these steps in one function. `result` holds the regions, and `output` publishes
them as a mask, an `overlay` and a `labelme` file. `finder` is the public class, and `batch` runs
it on many files. `render` makes labelled screenshots from HTML.
"""
