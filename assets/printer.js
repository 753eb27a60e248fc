// The browser's half of pages/printer.py. With it, a card's buttons ask the server for their plot.

export function render({model}) {
  whichk.print = request => model.send_msg(request)
}
