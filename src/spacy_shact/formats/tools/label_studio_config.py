"""Label Studio's labelling config: writing the one that our tasks need, and reading a project's."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ...errors import ShactError

# The tags' names in what we write.
LABELS_TAG, TEXT_TAG, ID_TAG = "label", "text", "kb_id"
FILE_NAME = "labeling-config.xml"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MANY_LABELS = 20  # from here on, the list gets a search field


class Vocabulary(NamedTuple):
    """What a pipeline says that it can find."""

    labels: Sequence[str]
    attribute_values: Iterable[tuple[str, str | bool]] = ()
    relation_labels: Iterable[str] = ()
    has_ids: bool = False


def choices_of(value: str | bool) -> list[str]:
    return value.split("|") if isinstance(value, str) else ["true"]


def labeling_config(known: Vocabulary, task_files: Iterable[Path] = ()) -> str:
    """With all that is known, and all that the tasks have: the editor shows nothing else."""
    labels, relations = dict.fromkeys(known.labels), dict.fromkeys(known.relation_labels)
    choices: dict[str, dict[str, None]] = {}
    for name, value in known.attribute_values:
        choices.setdefault(name, {}).update(dict.fromkeys(choices_of(value)))
    has_ids = known.has_ids
    tasks = (task for file in task_files for task in json.loads(file.read_bytes()))
    for result in (x for task in tasks for own in task["predictions"] for x in own["result"]):
        relations |= dict.fromkeys(result.get("labels", []))
        labels |= dict.fromkeys(result.get("value", {}).get("labels", []))
        has_ids |= result["type"] == "textarea"
        if result["type"] == "choices":
            own = choices.setdefault(result["from_name"], {})
            own |= dict.fromkeys(result["value"]["choices"])

    view = Element("View")
    if len(labels) > _MANY_LABELS:
        SubElement(view, "Filter", name="filter", toName=LABELS_TAG, minlength="1")
    _with_values(SubElement(view, "Labels", name=LABELS_TAG, toName=TEXT_TAG), "Label", labels)
    SubElement(view, "Text", name=TEXT_TAG, value="$text")
    if relations:  # with an empty list, the editor stays blank
        _with_values(SubElement(view, "Relations"), "Relation", relations)
    of_region = {"toName": TEXT_TAG, "perRegion": "true"}
    if has_ids:
        settings = {"editable": "true", "maxSubmissions": "1", "placeholder": "Concept id"}
        SubElement(view, "TextArea", {"name": ID_TAG, **of_region, **settings})
    for name, values in choices.items():
        part = SubElement(view, "View", visibleWhen="region-selected")
        SubElement(part, "Header", value=name, size="5")
        tag = SubElement(part, "Choices", {"name": name, **of_region, "choice": "multiple"})
        _with_values(tag, "Choice", values)
    ElementTree.indent(view)
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(view, encoding="unicode")) + "\n"


def _with_values(parent: Element, tag: str, values: Iterable[str]) -> None:
    for value in values:
        SubElement(parent, tag, value=value)


@dataclass
class Project:
    """What a project's config has room for. Label Studio refuses a prediction with more."""

    text_tag: str
    text_field: str  # of a task's data
    labels: dict[str, tuple[str, str]]  # by ours: the name of its tag, and the project's label
    relations: set[str] = field(default_factory=set)
    choices: dict[str, set[str]] = field(default_factory=dict)  # by the name of their tag
    text_areas: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, config: str) -> "Project":
        try:
            view = ElementTree.fromstring(config)
        except ElementTree.ParseError as error:
            raise ShactError(f"The labelling config is no XML: {error}.") from None
        targets = {tag.get("toName") for tag in view.iter("Labels")}
        text = next((tag for tag in view.iter("Text") if tag.get("name") in targets), None)
        if text is None:
            raise ShactError("The labelling config needs a <Labels> tag for a <Text> tag.")
        if text.get("valueType") == "url":
            raise ShactError(
                "The project's tasks hold the addresses of their texts, and nothing is downloaded. "
                'Import the texts themselves, and remove valueType="url".'
            )
        project = cls(text.get("name", ""), text.get("value", "").removeprefix("$"), {})
        for tag in (tag for tag in view.iter() if tag.get("toName") == project.text_tag):
            project._add(tag, tag.get("name", ""))
        project.relations = {tag.get("value", "") for tag in view.iter("Relation")}
        return project

    def _add(self, tag: Element, name: str) -> None:
        for label in tag.iter("Label") if tag.tag == "Labels" else ():
            value = label.get("alias") or label.get("value", "")
            for ours in [
                value,
                label.get("value", ""),
                *label.get("predicted_values", "").split(","),
            ]:
                self.labels.setdefault(ours.strip(), (name, value))
        if tag.tag == "Choices":
            self.choices[name] = {choice.get("value", "") for choice in tag.iter("Choice")}
        elif tag.tag == "TextArea":
            self.text_areas.add(name)

    def fitted(self, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """results: as we write them. RETURNS those that the project can hold, under its names."""
        kept, regions = [], set[str]()
        for result in results:  # a region's label comes before all else about it
            kind, name, value = result["type"], result.get("from_name"), result.get("value", {})
            if kind == "relation":
                ends = {result["from_id"], result["to_id"]}
                if ends <= regions and self.relations.issuperset(result["labels"]):
                    kept.append(result)
                continue
            if kind == "labels" and (own := self.labels.get(value["labels"][0])):
                name, value = own[0], {**value, "labels": [own[1]]}
                regions.add(result["id"])
            elif kind == "choices":
                if not self.choices.get(str(name), set()).issuperset(value["choices"]):
                    continue
            elif name not in self.text_areas:
                continue
            if result["id"] in regions:
                kept.append({**result, "from_name": name, "to_name": self.text_tag, "value": value})
        return kept
