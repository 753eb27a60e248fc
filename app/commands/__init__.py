CHAINS = (
    ".finished-chains"  # in `fit`'s output folder, where the sampler keeps its chains until the results are written
)
