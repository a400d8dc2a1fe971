import pytest

from sycl_bench.errors import UsageError
from sycl_bench.suite.cases.config import load_config


@pytest.mark.parametrize("line", ["KEY = 1", " [KEY]", "[[ KEY ]]", "a = {b = 1, KEY = 1}"])
@pytest.mark.parametrize("part", ["a", " 'a b' ", '"a\\"."'])
def test_a_key_of_many_parts_is_refused(tmp_path, line, part):
    path = tmp_path / "rows.toml"
    path.write_text("pin = true\n" + line.replace("KEY", ".".join([part] * 100)))
    with pytest.raises(UsageError, match="line 2: a key may have at most 16 parts"):
        load_config(path)


def test_dots_in_a_quoted_key_or_a_comment_are_no_parts(tmp_path):
    dotted = ".".join("a" * 100)
    path = tmp_path / "rows.toml"
    path.write_text(f'# {dotted}\nbetter."{dotted}" = "higher"')
    assert load_config(path).better == {dotted: "higher"}
