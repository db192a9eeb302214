import json
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cabriola.training.config import SECTIONS, TrainConfig
from cabriola.training.config.files import read_settings
from cabriola.training.config.loading import load_config, parse_setting, recipes

ROOT = Path(__file__).parents[3]
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "configs" / "schema.json").read_text()))

CLEAN = {
    "game": "goat_n_goat",
    "total_steps": 2000000,
    "options": {"final_round": True},
    "network": {"name": "mlp", "hidden": [32]},
    "ppo": {"learning_rate": 0.0003},
}
TEXTS = {
    "yaml": """# Café
game: goat_n_goat
total_steps: 2000000
options:
  final_round: true
network:
  name: mlp
  hidden: [32]
ppo:
  learning_rate: 0.0003
""",
    "toml": """# Café
game = "goat_n_goat"
total_steps = 2000000
options.final_round = true
network = { name = "mlp", hidden = [32] }
[ppo]
learning_rate = 0.0003
""",
    "json": json.dumps(CLEAN, indent=2),
}
KEYS = [*TrainConfig.model_fields, "network.hidden", "options.mountains", "options.board", "opponents.greedy"]
KEYS += [f"{name}.{key}" for name, section in SECTIONS.items() for key in section.model_fields]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(KEYS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)
PLAUSIBLE_VALUES = st.integers(1, 4) | st.floats(0.1, 0.9)

every_format = pytest.mark.parametrize("suffix", TEXTS)


def loaded(source, overrides=None):
    return load_config(source, overrides)[0]


def written(folder, suffix, text, encoding="utf-8"):
    path = folder / f"mine.{suffix}"
    path.write_bytes(text.encode(encoding))
    return path


@every_format
def test_encodings_and_line_ends_do_not_matter(suffix, tmp_path):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"):
        for line_end in ("\n", "\r\n", "\r"):
            path = written(tmp_path, suffix, TEXTS[suffix].replace("\n", line_end), encoding)
            assert loaded(path) == loaded(CLEAN)


@pytest.mark.parametrize("suffix", ["yaml", "toml"])
@pytest.mark.parametrize(
    ("encoding", "comment", "value"),
    [
        *(
            (encoding, "学習率 → 0.1 🐐", "été/山羊")
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")
        ),
        ("utf-8", "-*- coding: latin-1 -*-", "Šibenik œuvre"),
        ("utf-8", "─" * 70, "µ"),
        ("cp1252", "“Größe” — 5 €", "runs/été"),
        ("cp1252", "", "señor’s"),  # noqa: RUF001
        ("shift_jis", "学習の設定です。", "plain"),
        ("cp1251", "Настройки обучения, Ѓ", "plain"),
    ],
)
def test_values_read_rightly_beside_a_comment_in_any_encoding(suffix, encoding, comment, value, tmp_path):
    line = {"yaml": 'name: "%s"', "toml": 'name = "%s"'}[suffix] % value
    text = TEXTS[suffix].replace("# Café", f"# {comment}\n{line}")
    assert read_settings(written(tmp_path, suffix, text, encoding)) == {**CLEAN, "name": value}


def test_a_tiny_file_may_have_a_comment_in_shift_jis(tmp_path):
    path = written(tmp_path, "yaml", "# 学習の設定です\ngame: animouv\n\n", "shift_jis")
    assert read_settings(path) == {"game": "animouv"}


def test_a_file_that_is_not_text_is_called_so():
    with pytest.raises(ValueError, match="not a text file"):
        read_settings(ROOT / "tests" / "fixtures" / "checkpoint-v1.safetensors")


@every_format
def test_spellings_do_not_matter(suffix, tmp_path):
    spellings = {
        "2000000": [
            "2e6",
            "2.0E+6",
            '"2000000"',
            '"2e6"',
            '"2_000_000"',
            *["2_000_000"] * (suffix != "json"),
        ],
        "0.0003": ["3e-4", '"3e-4"', '" .0003"'],
        "goat_n_goat": ["Goat 'n' Goat", "goat-n-goat", "Goat ’n’ Goat"],  # noqa: RUF001
        "true": ['"True"', '"yes"', *["on"] * (suffix == "yaml")],
        "32": ['"32"', "32.0"],
    }
    for clean, others in spellings.items():
        assert clean in TEXTS[suffix]
        for other in others:
            assert loaded(written(tmp_path, suffix, TEXTS[suffix].replace(clean, other))) == loaded(CLEAN)


@every_format
def test_a_config_copied_from_a_page_reads_the_same(suffix, tmp_path):
    pasted = re.sub(r"(?m)^ +|(?<=[:=]) | (?==)", lambda found: "\xa0" * len(found[0]), TEXTS[suffix])
    assert loaded(written(tmp_path, suffix, f"```{suffix}\n{pasted}\n```\n")) == loaded(CLEAN)


def test_a_quoted_seed_keeps_every_digit():
    assert loaded(CLEAN, {"seed": str(2**63 - 1)}).seed == 2**63 - 1


def test_values_may_be_nested_up_to_the_limit(tmp_path):
    assert read_settings(written(tmp_path, "yaml", "a: " + "[" * 15 + "1" + "]" * 15)).keys() == {"a"}


def test_a_safe_lead_needs_its_reward_only_where_the_user_states_it():
    stored = loaded(CLEAN).filled_in() | {"safe_lead": 1, "variants": [{"safe_lead": 2}]}
    assert loaded(stored).safe_lead == 1
    assert loaded(CLEAN | {"safe_lead": 1}, {"reward": "lead"}).safe_lead == 1
    for source in ("animouv-2p-main-v1", CLEAN | {"reward": "lead", "safe_lead": 0.8}):
        config = loaded(source, {"reward": "score", "init_from": None, "opponents": "self"})
        assert loaded(config.model_dump()).safe_lead == 0.8
    for source in (stored, CLEAN, "goat_n_goat-quick"):
        with pytest.raises(ValueError, match="as overridden: safe_lead: has no effect"):
            loaded(source, {"safe_lead": 3})


def test_short_forms_equal_long_ones():
    short = {"network": "mlp", "opponents": ["self", "greedy"], "ppo": None, "options": None}
    long = {"network": {"name": "mlp"}, "opponents": {"self": 1, "greedy": 1}}
    assert loaded({"game": "animouv", **short}) == loaded({"game": "animouv", **long})
    SCHEMA.validate({"game": "animouv", **short, "total_steps": "1_000", "$schema": "schema.json"})


def test_settings_change_one_key_each():
    settings = ["ppo.gamma=.5", "network.hidden=[8, 4]", "opponents.greedy = 2", "players=3"]
    config = loaded(CLEAN, dict(map(parse_setting, settings)))
    assert (config.ppo.gamma, config.ppo.learning_rate, config.players) == (0.5, 0.0003, 3)
    assert config.network.model_dump() == {"name": "mlp", "hidden": [8, 4]}
    assert config.opponents == {"self": 1, "greedy": 2}
    assert loaded(CLEAN, {"opponents": "greedy"}).opponents == {"greedy": 1}


def test_paths_start_from_the_file_or_for_overrides_from_the_working_directory(tmp_path, monkeypatch):
    rival = tmp_path.resolve() / "mes agents" / "été #1.safetensors"
    rival.parent.mkdir()
    rival.touch()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    text = f"game: animouv\ninit_from: '{rival.name}'\nopponents: ['~/mes agents/{rival.name}']"
    written(rival.parent, "yaml", text)
    setting = parse_setting(f"evaluation.opponents=mes agents/{rival.name}")
    config = loaded("~/mes agents/mine.yaml", dict([setting]))
    assert [config.init_from, *config.opponents, *config.evaluation.opponents] == [str(rival)] * 3


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("yaml", "ppo: {learning_rte: 1}", "ppo.learning_rte: unknown key. Did you mean 'learning_rate'?"),
        ("yaml", "gamma: 1", "gamma: unknown key. Did you mean 'gamma' under `ppo`?"),
        ("yaml", "ppo: {gamma: 1.5}", "ppo.gamma: should be less than or equal to 1; found 1.5"),
        ("yaml", "seed: 1\nseed: 2", "line 3: duplicate key 'seed'; keep one of the two"),
        ("toml", "seed = 1\nseed = 2", "duplicate key, in 'seed = 2'"),
        ("json", '"seed": 1, "seed": 2', "duplicate key 'seed'"),
        ("yaml", "seed: true", "seed: should be a number"),
        ("yaml", "ppo: {gamma: true}", "ppo.gamma: should be a number"),
        ("yaml", "opponents: {self: true}", "opponents: should be a number"),
        ("yaml", "options: {stall_limit: true}", "stall_limit must be a whole number"),
        ("yaml", "total_steps: '1e999999999'", "total_steps: should be a number"),
        ("yaml", "reward: score\nsafe_lead: 1", "safe_lead: has no effect with `reward: score`"),
        (
            "yaml",
            "version: 1\nvariants: [{safe_lead: 1}]",
            "variants: safe_lead has no effect with `reward: score`",
        ),
        ("yaml", "seed: 1.5", "seed: should be a valid integer"),
        ("yaml", "total_steps: 1,000", "total_steps: should be a number"),
        ("yaml", "ppo: {learning_rate: .nan}", "ppo.learning_rate: should be a finite number"),
        ("yaml", "ppo: {num_envs: 1e9}", "ppo.num_envs: should be less than or equal to 262144"),
        ("yaml", "ppo: fast", "ppo: should hold keys with values"),
        ("yaml", "players: 9", "players: players must be a whole number from 2 to 4"),
        ("yaml", "options: {stal_limit: 9}", "Did you mean 'stall_limit'?"),
        pytest.param(
            "yaml",
            f"options: {{cards: {[list('abc')] * 24}, animals: {list('abcdefghijkl')}}}",
            "options: in cards, card 1 (['a', 'b', 'c']) is wrong: it shows the same animals as card 0",
            id="fault-of-two-options",
        ),
        ("yaml", "opponents: [gredy]", "opponents: unknown agent 'gredy'. Did you mean 'greedy'?"),
        ("yaml", "opponents: {self: 0}", "opponents: at least one weight must be above 0"),
        ("yaml", "init_from: gone.safetensors", "init_from: there is no checkpoint at"),
        ("yaml", "version: 3\nnew_key: 1", "format version 3, from a newer Cabriola"),
        ("yaml", "seed: !!python/name:os.getcwd", "line 2 is not valid YAML"),
        ("yaml", "ppo:\n\tgamma: 1", "line 3 is not valid YAML: use spaces, not tabs"),
        ("json", '"seed": 1,', "comma"),
        ("json", '// a note\n"seed": 1', "comments need YAML or TOML"),
        pytest.param("yaml", "#" * 100_000, "larger than the limit of 100,000 bytes", id="size"),
        pytest.param("yaml", "a: " + "[" * 17 + "]" * 17, "limit of 16 levels", id="nested"),
        pytest.param("yaml", "a: " + "[" * 40_000 + "]" * 40_000, "limit of 16 levels", id="deep-yaml"),
        pytest.param("json", '"a": ' + "[" * 40_000 + "]" * 40_000, "limit of 16 levels", id="deep-json"),
        pytest.param("toml", "a." * 40_000 + "a = 1", "limit of 16 levels", id="deep-toml"),
        pytest.param("yaml", "a: &a [*a]", "limit of 16 levels", id="loop"),
        pytest.param(
            "yaml",
            "a0: &a0 [0]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
            "more values than the limit of 10,000",
            id="aliases",
        ),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(suffix, text, message, tmp_path):
    frame = {"yaml": "game: animouv\n%s", "toml": 'game = "animouv"\n%s', "json": '{"game": "animouv", %s}'}
    path = written(tmp_path, suffix, frame[suffix] % text)
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}: .*{re.escape(message)}"):
        load_config(path)


def test_any_value_gives_a_value_error_or_a_config_that_reads_back_and_fits_the_schema():
    accepted, refused = set(), set()

    @settings(max_examples=300)
    @given(st.sampled_from(["animouv", "goat_n_goat"]), st.sampled_from(KEYS), VALUES | PLAUSIBLE_VALUES)
    def check(game, key, value):
        try:
            config = loaded({"game": game}, {key: value})
        except ValueError as error:
            assert str(error).startswith("config")
            refused.add(key)
            return
        accepted.add(key)
        values = json.loads(json.dumps(config.model_dump(), allow_nan=False))
        assert loaded(values) == config
        if not key.startswith("network"):  # A network checks its own options, when it is built.
            SCHEMA.validate(values)

    check()
    assert len(accepted) >= 10 and len(refused) >= 10


@every_format
def test_any_edit_gives_a_config_or_an_error_that_names_the_file(suffix, tmp_path):
    path, clean = tmp_path / f"edited.{suffix}", TEXTS[suffix].encode()
    accepted, refused = set(), set()
    inserts = st.binary(max_size=3) | st.text("[]{}:=&*!|>'\"-?#%\n 0e", max_size=6).map(str.encode)

    @given(st.integers(0, len(clean)), st.integers(0, 10), inserts)
    @example(len(clean), 0, b"\n ")
    def check(at, cut, insert):
        path.write_bytes(edited := clean[:at] + insert + clean[at + cut :])
        try:
            assert loaded(path).game == "goat_n_goat"
            accepted.add(edited)
        except ValueError as error:
            assert str(error).startswith(str(path))
            refused.add(edited)

    check()
    assert accepted - {clean} and refused


@pytest.mark.parametrize("name", recipes())
def test_a_recipe_loads_and_fits_the_schema(name):
    assert name.startswith(loaded(name).game)
    SCHEMA.validate(read_settings(recipes()[name]))


@pytest.mark.parametrize("wrong", [{"sed": 1}, {"seed": "one"}, {"ppo": {"gamma": 2}}, {"reward": "fun"}])
def test_the_schema_catches_mistakes(wrong):
    SCHEMA.check_schema(SCHEMA.schema)
    assert SCHEMA.is_valid(CLEAN)
    assert not SCHEMA.is_valid(CLEAN | wrong)


def test_the_pages_example_loads(tmp_path):
    page = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    example = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    assert loaded(written(tmp_path, "yaml", example)).minutes == 10
