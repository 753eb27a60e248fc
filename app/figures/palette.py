"""The colours and shapes of groups and clusters, on screen and in print."""

# Okabe and Ito's colour-blind-safe hues first, then Paul Tol's. Colour i is population i and cluster i.
PALETTE = (
    "#2f7fc1", "#e69f00", "#009e73", "#cc79a7", "#8fd0f2", "#d55e00", "#ecdc3c", "#6f5bc0", "#882255", "#999933",
    "#44bb99", "#ee8866", "#bbcc33", "#ffaabb", "#225555", "#663333", "#aaaaff", "#117733", "#ddcc77", "#aa4499",
    "#004488", "#997700", "#cceeff", "#994455", "#ccddaa", "#555555", "#ee3377", "#33bbee", "#eeeebb", "#bbbbbb",
)  # fmt: skip
MARKERS = ("circle", "square", "triangle", "diamond", "inverted_triangle", "plus", "hex")
GREY = "#8a919c"


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]
