"""What the tests of the explorer and of the review page both look for."""

_LIT = """(side) => [...CSS.highlights]
    .filter(([name]) => name.startsWith(side))
    .flatMap(([, ranges]) => [...ranges])
    .map((range) => range.startContainer.data.slice(range.startOffset, range.endOffset))
    .sort()"""


def lit(page, side):
    """The pieces of text that are coloured "for" or "against", in the alphabet's order."""
    return page.evaluate(_LIT, side)


def excuse_the_server(page):
    """Close a page whose server was stopped. The browser logs each call that failed."""
    page.context.unroute_all()
    page.close()
    page.problems[:] = [each for each in page.problems if "net::ERR" not in each]
