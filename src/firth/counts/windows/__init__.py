"""The second step of counting: a stream of word ids becomes the shards of the table."""
