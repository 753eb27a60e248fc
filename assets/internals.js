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

// When one plot's margins or axes change, Bokeh lays out and repaints every plot of the page. Here CSS gives each plot
// its place, so the others stay as they are. A finished fit then takes 56 paints in place of 102.
function layOutPlotsAlone() {
  Bokeh.require("models/plots/plot_canvas").PlotView.prototype.invalidate_layout = function() {
    this.update_layout()
    this.compute_layout()
  }
}
document.addEventListener("DOMContentLoaded", layOutPlotsAlone)

// BokehJS counts the models that the server has just sent as new, so its next message spells out any of them that it
// mentions. A click in a new component would send that component back, with all of its plots, and the server would log
// "reference already known". The browser makes no models of its own that the server needs.
function sendNoModelsBack() {
  const document = Bokeh.require("document").Document.prototype, {apply_json_patch: apply} = document
  document.apply_json_patch = function(...given) {
    apply.apply(this, given)
    this._new_models.clear()
  }
}
document.addEventListener("DOMContentLoaded", sendNoModelsBack)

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
