"""The JSON schema of a config, and the tables of its keys and defaults, all from the code."""

import json
from typing import Any

from cabriola.envs import load_game
from cabriola.envs.registry import game_class, game_names
from cabriola.training.config import SECTIONS, TrainConfig
from cabriola.training.config.best_method import FOR_OBSERVATIONS, GENERAL, dotted, tuned_defaults

NUMBER = r"^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(_\d+)*([eE][+-]?\d{1,3})?$"
KINDS = {"integer": "whole number", "string": "text", "array": "list", "object": "mapping"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}
TUNED = {
    "Animouv for 2": tuned_defaults(load_game("animouv")),
    "3 or 4": tuned_defaults(load_game("animouv", players=3)),
    "Goat 'n' Goat for 2": tuned_defaults(load_game("goat_n_goat")),
    "3 to 5": tuned_defaults(load_game("goat_n_goat", players=3)),
    "Your game": {"network.name": "mlp"} | GENERAL | FOR_OBSERVATIONS,
}
VARYING = {"threads"}.union(*TUNED.values())


def schema() -> dict[str, Any]:
    """The model's own schema, widened to the short forms and spellings that its validators take."""
    root = TrainConfig.model_json_schema()
    keys, sections = root["properties"], root["$defs"]
    keys["$schema"] = {"type": "string", "description": "For editors. Cabriola ignores it."}
    keys["game"]["examples"] = game_names()
    keys["options"].update(type=["object", "null"], properties=game_options())
    keys["opponents"].update(type=["object", "array", "string"], items={"type": "string"})
    for section in sections.values():
        section["type"] = ["object", "null"]
    sections["NetworkConfig"]["type"].append("string")
    sections["NetworkConfig"]["properties"]["hidden"] = {"type": "array", "description": "Layer widths."}
    sections["EvaluationConfig"]["properties"]["opponents"]["anyOf"].append({"type": "string"})
    for key in VARYING:
        section, _, name = key.rpartition(".")
        properties = sections[SECTIONS[section].__name__]["properties"] if section else keys
        properties.get(name, {}).pop("default", None)
    for section in SECTIONS:
        keys[section].pop("default")
    allow_numbers_as_text(root)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "title": "Cabriola config"}


def game_options() -> dict[str, Any]:
    options: dict[str, Any] = {"observation": {"enum": ["full", "basic"], "default": "full"}}
    for name in game_names():
        for key, default in game_class(name).defaults.items():
            if key != "players":
                options[key] = {"description": f"An option of {name}.", "default": default}
    return options


def allow_numbers_as_text(node: Any) -> None:
    """Besides quoted numbers, editors' parsers take 1_000_000 for text."""
    if isinstance(node, dict) and node.get("type") in ("integer", "number"):
        node.update(type=[node["type"], "string"], pattern=NUMBER)
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            allow_numbers_as_text(child)


def key_table() -> str:
    lines = ["| Key | Default | Values | Meaning |", "|---|---|---|---|"]
    for prefix, model in {"": TrainConfig, **{f"{name}.": model for name, model in SECTIONS.items()}}.items():
        for key, field in model.model_json_schema()["properties"].items():
            if prefix + key not in SECTIONS:
                default = f"`{json.dumps(field['default'])}`" if "default" in field else "required"
                default = "[varies](#defaults)" if prefix + key in VARYING else default
                meaning = " ".join(field["description"].split())
                lines.append(f"| `{prefix}{key}` | {default} | {values_of(field)} | {meaning} |")
    return "\n".join(lines)


def defaults_table() -> str:
    """The keys whose defaults differ between the games, or from version 1."""
    plain = dotted(TrainConfig(game="", version=1).filled_in())
    columns = {**TUNED, "`version: 1`": {}}
    lines = [["Key", *columns], ["---"] * (1 + len(columns))]
    for key in sorted(VARYING - {"threads"}, key=lambda key: ("." in key, key)):
        values = [each.get(key, plain.get(key, "")) for each in columns.values()]
        lines.append([f"`{key}`", *(as_yaml(value) for value in values)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_yaml(value: Any) -> str:
    return f"{value:_}" if type(value) is int and value > 9999 else json.dumps(value).replace('"', "")


def values_of(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return " or ".join(map(values_of, field["anyOf"]))
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    bounds = [f"{sign} {as_shown(field[name])}" for name, sign in BOUNDS.items() if name in field]
    bounds += [f"up to {field[name]} entries" for name in ("maxItems", "maxProperties") if name in field]
    return ", ".join([KINDS.get(field["type"], field["type"]), *bounds])


def as_shown(bound: float) -> str:
    return {2**63 - 1: "2⁶³ - 1", 10**15: "10¹⁵", int(1e30): "10³⁰"}.get(int(bound), f"{bound:,}")
