// Shared by the app and the report.

// Each component has a shadow root of its own, and adopts these.
const whichk = {styles: new CSSStyleSheet(), hidden: new CSSStyleSheet()}
whichk.styles.replaceSync(document.getElementById("whichk-styles").textContent)
document.adoptedStyleSheets = [whichk.hidden]

// A card's SVG button triggers the save tool of the plot beside it.
document.addEventListener("click", event => {
  const button = event.composedPath()[0]
  if (!button.dataset?.save) return
  for (const view of Bokeh.index.query(view => view.model.toolbar)) {
    if (button.parentElement.contains(view.el)) {
      view.model.toolbar.tools.find(tool => tool.type === "SaveTool").do.emit("save")
    }
  }
})
