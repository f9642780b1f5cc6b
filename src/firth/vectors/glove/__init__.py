"""GloVe: tiles of pairs, the kernel that trains them, and the controls around it."""
