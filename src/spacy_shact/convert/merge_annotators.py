"""One document from all the versions of a text.

Annotators who share a label form a team. Within a team, each version is a whole answer, and one
is kept. Teams did different jobs, such as one pass for each label, so their spans are added up.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ..formats.base.document import Authorship, Document
from ..formats.base.mention import RawMention
from ..formats.base.skip_log import SkipLog
from .agreement import AnnotatorAgreement


@dataclass
class _Version:
    annotator: str
    place: str
    team: str
    is_final: bool
    mentions: dict[RawMention, None]  # a set that keeps its order
    passes: list[Document]
    corrected: list[Document] = field(default_factory=list)  # the passes that it replaces


@dataclass
class Merger:
    """Made before labels are dropped or renamed, which would hide who did what."""

    documents: Sequence[Document]
    log: SkipLog
    agreement: AnnotatorAgreement = field(default_factory=AnnotatorAgreement)

    def __post_init__(self) -> None:
        self.agreement.tools.update(document.tool for document in self.documents)
        self._teams = _find_teams(self.documents)
        self._covered: list[tuple[Document, set[str]]] = []

    def merge(self) -> list[Document]:
        groups: dict[Hashable, list[Document]] = {}
        for document in self.documents:
            key = document.provenance.key if document.provenance else id(document)
            groups.setdefault(key, []).append(document)
        merged = [document for group in groups.values() for document in self._merge(group)]
        self._mark_missing_passes()
        return merged

    def _merge(self, group: list[Document]) -> Iterator[Document]:
        first = group[0]
        if first.provenance is None:
            yield first
            return
        questions = [d for d in group if _authorship(d).rejected is not None]
        answers = [d for d in group if _authorship(d).rejected is None]
        # doccano and brat give every annotator every text, so a blank one was just passed over.
        done = [d for d in answers if d.is_confirmed]
        suggested = [d for d in answers if d.mentions and not (done or questions)]
        if suggested and len(suggested) < len(answers):
            reason = "text that is an unchanged suggestion in one file, and has no spans in another"
            self.log.skip(reason, first.place)
            return
        versions = self._versions(done or suggested[:1])
        teams = _by_team(versions)
        mentions = [m for team in teams for m in self._choose(team, first)]
        if len(group) == 1 and not questions:
            mentions = first.mentions  # with its repeats, which are counted later
        elif len(group) > 1:
            self.log.note("text with several versions, read as one document", first.place)
        document = replace(first, mentions=mentions, is_confirmed=bool(done or questions))
        document.kinds = {kind for d in done or group for kind in d.kinds}
        document.versions = [
            [*(d for team in teams for d in team[0].passes), *questions],
            *(version.passes for team in teams for version in team[1:]),
        ]
        document.corrected = [d for version in versions for d in version.corrected]
        if questions:
            document.mentions = self._add_answers(document, questions)
            document.is_partial = not versions
            if document.is_partial:
                if not document.mentions:
                    return
                reason = "text with only yes/no answers, so it may have spans that nobody marked"
                self.log.note(reason, first.place)
        self._covered.append((document, {self._team(d) for d in answers}))
        yield document

    def _team(self, document: Document) -> str:
        return self._teams[_job(document)]

    def _versions(self, documents: list[Document]) -> list[_Version]:
        """An annotator's passes over a text are one version, unless a later one corrects it."""
        versions: dict[tuple[str, str], _Version] = {}
        for i, document in enumerate(documents):
            work, mentions = _authorship(document), dict.fromkeys(document.mentions)
            # In a project, each annotation is a whole answer, even the same person's second.
            key = (work.annotator, str(i) if work.project or work.is_final else "")
            team = self._team(document)
            new = _Version(
                work.annotator, document.place, team, work.is_final, mentions, [document]
            )
            if (old := versions.setdefault(key, new)) is new:
                continue
            # Each comparison reads all spans so far, and nobody corrects a text a hundred times.
            is_new = not mentions.keys() <= old.mentions.keys()
            if is_new and len(documents) < 100 and _corrects(old.mentions, mentions):
                self.log.skip("version that its annotator corrected", old.place, f"at {new.place}")
                versions[key], new.corrected = new, old.corrected + old.passes
            else:
                old.mentions |= mentions
                old.passes.append(document)
        return list(versions.values())

    def _choose(self, team: list[_Version], document: Document) -> list[RawMention]:
        kept, *others = team
        rivals = [v for v in team if not v.is_final]
        self.agreement.count([v.mentions for v in (rivals if len(rivals) > 1 else team)])
        differing = [v for v in others if v.mentions.keys() != kept.mentions.keys()]
        for version in differing:
            only = next(
                m
                for m in [*version.mentions, *kept.mentions]
                if (m in kept.mentions) != (m in version.mentions)
            )
            self.log.skip(
                "version that labels the same text differently (the reviewed or else the first "
                "is kept; see --disputed)",
                version.place,
                f"differs from {kept.place} on {only.describe(document.text)}",
            )
        if differing and not kept.is_final:
            self.agreement.dispute(document, [(v.annotator, v.mentions) for v in team])
        return list(kept.mentions)

    def _add_answers(self, document: Document, questions: list[Document]) -> list[RawMention]:
        accepted = dict.fromkeys([*document.mentions, *(m for d in questions for m in d.mentions)])
        rejected = {m for d in questions for m in _authorship(d).rejected or []}
        kept = [mention for mention in accepted if mention not in rejected]
        for mention in accepted:
            if mention in rejected:
                detail = mention.describe(document.text)
                self.log.lose("span that was both accepted and rejected", mention.place, detail)
        if len(kept) < len(accepted):
            self.agreement.dispute(document, [("accepted", accepted), ("rejected", kept)])
        return kept

    def _mark_missing_passes(self) -> None:
        """A text that one team never saw is no negative example of that team's labels."""
        sharing = {team for _, teams in self._covered if len(teams) > 1 for team in teams}
        labels: dict[str, set[str]] = {team: set() for team in sharing}
        for document in self.documents:
            if document.provenance and self._team(document) in sharing:
                labels[self._team(document)].update(m.label for m in document.mentions)
        everything = set().union(*labels.values())
        for document, teams in self._covered:
            if teams and teams < sharing:
                seen = set().union(*(labels[team] for team in teams))
                if seen and seen != everything:
                    document.annotated_labels = sorted(seen)
                    reason = "text that missed a pass, and adds no loss for that pass's labels"
                    self.log.note(reason, document.place)


def _authorship(document: Document) -> Authorship:
    assert document.provenance is not None
    return document.provenance


def _job(document: Document) -> str:
    work = _authorship(document)
    return work.project or work.annotator


def _find_teams(documents: Iterable[Document]) -> dict[str, str]:
    """RETURNS for each annotator or project the name of its team."""
    parents: dict[str, str] = {}

    def root(job: str) -> str:
        while parents.setdefault(job, job) != job:
            parents[job] = parents[parents[job]]
            job = parents[job]
        return job

    first_user: dict[str, str] = {}
    for document in (d for d in documents if d.provenance):
        root(_job(document))
        for label in {mention.label for mention in document.mentions}:
            other = root(first_user.setdefault(label, _job(document)))
            parents[root(_job(document))] = other
    # Whoever has marked nothing disagrees with the others.
    busy = {root(job) for job in first_user.values()}
    usual = root(next(iter(first_user.values()), ""))
    return {job: root(job) if root(job) in busy else usual for job in list(parents)}


def _by_team(versions: list[_Version]) -> list[list[_Version]]:
    """RETURNS each team's versions, with the one to keep first: a reviewed one, if there is any."""
    versions = sorted(versions, key=lambda version: not version.is_final)
    teams: dict[str, list[_Version]] = {}
    for version in versions:
        teams.setdefault(version.team, []).append(version)
    is_one_job = _contest_a_span([team[0] for team in teams.values()])
    return [versions] if is_one_job else list(teams.values())


def _contest_a_span(versions: list[_Version]) -> bool:
    """Two people who give the same words two labels more likely disagree than share the work."""
    extents = Counter(f for v in versions for f in {m.fragments for m in v.mentions})
    return any(n > 1 for n in extents.values())


def _corrects(old: dict[RawMention, None], new: dict[RawMention, None]) -> bool:
    """Whether two passes share a label, and have overlapping spans that only one of them has."""
    if not {m.label for m in old} & {m.label for m in new}:
        return False
    differing = sorted(old.keys() ^ new.keys(), key=lambda m: (m.start, m.end))
    for a, b in pairwise(differing):
        is_one_from_each = (a in old) != (b in old)
        was_moved = a.label == b.label and b.start < a.end
        was_relabelled = a.fragments == b.fragments
        if is_one_from_each and (was_moved or was_relabelled):
            return True
    return False
