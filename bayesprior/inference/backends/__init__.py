"""From a graph of a log density to something that a sampler can call."""
