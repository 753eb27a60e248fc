// Every use of a private part of BokehJS or of Panel. tests/browser/test_internals.py fails when one stops working.

// Two habits of Bokeh's make the browser work out the page's styles again and again. Without them, one repaint of
// Explore does so 14 times in place of 53.
function spareStyleWork() {
  // Bokeh rewrites style sheets whose text has not changed.
  const sheet = Bokeh.require("core/dom").InlineStyleSheet.prototype, {replace} = sheet
  sheet.replace = function(css, styles) {
    if (styles || css !== this.css) replace.call(this, css, styles)
  }
  // Bokeh asks CSS about every colour and font of a plot, none of which whichk sets there.
  Bokeh.require("core/visuals/visual").VisualProperties.prototype._get_css_value = () => ""
}
document.addEventListener("DOMContentLoaded", spareStyleWork)

// Where a component's children change again while Panel is building their views, Panel leaves the newer ones out of
// the page. Marking them stale after every build makes it draw the component again.
function redrawWithNewChildren(view, children) {
  view.remove_on_child_render(children)
  view.on_child_render(children, () => view._stale_children = true)
}

// An image's cells must be an array that knows its shape, which BokehJS offers no public way to make.
function shapedArray(buffer, dtype, shape) {
  return Bokeh.require("core/util/ndarray").ndarray(buffer, {dtype, shape})
}
