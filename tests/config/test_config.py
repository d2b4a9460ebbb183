from pathlib import Path

import pytest

from gauss_cli.config import builtin, loading
from gauss_cli.core.errors import InputError
from tests.helpers import gauss, refusal

CLEAN = """experiment: patches
images:
  builtin: photos
models: [ICA, cICA]
ica:
  tolerance: 0.001
"""


def load(text, *overrides):
    Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return loading.load("c.yaml", overrides)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", "'0.001'"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper(),
        CLEAN.lower(),
        "---\n# a title\n\n" + CLEAN + "slurm:\n...\n",
    ],
)
def test_equivalent_spellings_of_a_config_are_equal(text):
    assert load(text)[0] == load(CLEAN)[0]


def test_an_unquoted_12_00_00_means_twelve_hours():
    assert load(CLEAN + "slurm: {time: 12:00:00}")[0].slurm.time == "12:00:00"
    assert load(CLEAN, "slurm.time=12:00:00")[0].slurm.time == "12:00:00"
    assert load(CLEAN, "slurm.time=90")[0].slurm.time == "90"


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "models: [HAD]", "line 7 gives the key 'models' again, after line 4"),
        (CLEAN + "splts: 3", "splts is not a key. Did you mean 'splits'"),
        (CLEAN + "patches: {sise: 3}", "patches.sise is not a key. Did you mean 'size'"),
        (CLEAN.replace("cICA", "cICAA"), "Did you mean 'cICA'"),
        (CLEAN + 'slurm: {directives: {qos: "a\\nrm b"}}', "with a value on one line"),
        (CLEAN + "slurm: {directives: {array: 1}}", "is set by gauss"),
        (CLEAN.replace("photos", "photos\n  dither: gap"), "Did you mean 'gaps'"),
        (CLEAN + "splits: 0", "splits: should be greater than or equal to 1"),
        (CLEAN + "splits: true", "splits: true is not a valid value"),
        (CLEAN + "patches: 15", "patches: should be a section"),
        (CLEAN + "patches: {train: 100}", "fewer than their 225 dimensions"),
        (CLEAN + "patches: {size: 500}", "patches.size: should be less than or equal to 64"),
        (CLEAN + "patches: {train: 1e9}", "900 GB. Use fewer or smaller patches"),
        (CLEAN + "vectors: {train: a.npy}", "exactly one of `images` and `vectors`"),
        (CLEAN.replace("  builtin", "\tbuiltin"), "line 3 .* Indent with spaces"),
        (CLEAN.encode() + b"note: caf\xe9", "not UTF-8"),
        ("", "needs `experiment: patches`"),
        pytest.param(LAUGHS, "YAML values or more are over the limit", id="aliases"),
        pytest.param("#" * 2_000_000, "bytes of YAML are over the limit", id="size"),
        pytest.param("[" * 5000, "nested too deeply", id="depth"),
    ],
)
def test_a_config_error_names_its_cause(text, message):
    with pytest.raises(InputError, match=f"c.yaml: .*{message}"):
        load(text)


def test_overrides_change_the_folder_name_except_for_slurm_keys():
    assert load(CLEAN)[1] == Path("results/c")
    assert load(CLEAN, "patches.size=9", "slurm.cores=4")[1] == Path("results/c_patches.size-9")
    first, second = (load(CLEAN, f"note={text}")[1] for text in ("a/b", "a;b"))
    assert first != second
    assert first.parent == second.parent == Path("results")


@pytest.mark.parametrize("name", builtin.names())
def test_builtin_configs_load_and_survive_saving(name):
    config, _ = load(gauss("init", name).stdout)
    assert config == loading.load(name)[0] == load(loading.to_yaml(config))[0]


def test_a_data_sets_name_stays_text():
    config, _ = load(
        "experiment: classification\ndatasets: {007: {builtin: iris}, no: {builtin: wine}}"
    )
    assert list(load(loading.to_yaml(config))[0].datasets) == ["007", "no"]


def test_an_unknown_config_gets_a_suggestion():
    assert "Did you mean 'photos'" in refusal("run", "fotos")
    assert "Did you mean 'elastic'" in refusal("init", "elastik")
    assert "KEY=VALUE" in refusal("run", "quick", "--set", "splits")
