"""The browser fixture notices what it is there to notice."""


def test_errors_and_requests_for_other_files_are_recorded(visit, tmp_path):
    path = tmp_path / "page.html"
    path.write_text('<img src="other.png"><script>console.error("a"); throw Error("b")</script>')
    page = visit(path.as_uri())
    found = {problem.partition(":")[0] for problem in page.problems}
    assert found == {"console error", "uncaught error", "outside request"}
    page.problems.clear()
