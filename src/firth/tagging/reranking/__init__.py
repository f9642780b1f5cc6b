"""The second stage: it weighs further evidence for each of the first stage's best tags."""
