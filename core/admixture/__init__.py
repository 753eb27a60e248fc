"""The ADMIXTURE model, fitted by maximum likelihood."""
