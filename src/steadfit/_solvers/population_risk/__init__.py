"""The adversarial risk of Gaussian inputs and its minimisers, after Scetbon and Dohmatob (2023)."""
