"""Tell the tags that `apply --fill` wrote into a column from those of a person."""
