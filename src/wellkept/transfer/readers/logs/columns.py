"""Choosing which of a log's columns gives the role, the text, the time and so on."""

from collections.abc import Callable, Iterable, Mapping

from wellkept.errors import InvalidInput
from wellkept.transfer.readers.field_names import USER_SENSES, means, named, spelled
from wellkept.transfer.readers.logs.survey import Survey
from wellkept.transfer.readers.roles import ASSISTANT, USER


class Columns:
    """Maps each sense to its column, or to several if JSON records spell it differently."""

    def __init__(self, survey: Survey, given: Mapping[str, str]) -> None:
        self._survey = survey
        self._chosen = {sense: self._given(sense, name) for sense, name in given.items()}
        self._choose("role", self._role_columns())
        self._choose_words()
        self._choose("time", self._time_columns())
        self._choose("clock", self._clock_columns())
        self._choose("conversation", filter(self._names_conversations, self._named("conversation")))
        self._choose("user", self._user_columns())
        # One column may name the speaker as well as the role or the user.
        shared = self["role"] + self["user"]
        self._choose("name", [c for c in named(survey.values, "name") if self._free(c, shared)])
        self._choose("id", filter(survey.has_labels, self._named("id")))
        self._choose("title", named(survey.values, "title"))

    def __getitem__(self, sense: str) -> list[str]:
        return self._chosen.get(sense, [])

    def unused(self) -> list[str]:
        return [column for column in self._survey.values if self._free(column)]

    def _given(self, sense: str, name: str) -> list[str]:
        if name == self._survey.beside.get(sense) and name not in self._survey.values:
            return []
        found = spelled(self._survey.values, name) if name else []
        if name and not found and sense not in self._survey.beside:
            there = ", ".join(self._survey.values)
            raise InvalidInput(f"it has no column {name!r} to give the {sense}. It has {there}")
        return found

    def _choose(self, sense: str, candidates: Iterable[str]) -> None:
        """Take the best candidate from each set of columns, unless the caller has chosen."""
        if sense not in self._chosen:
            ranked = list(candidates)
            best = {
                next((c for c in ranked if c in form), None) for form in self._survey.column_sets
            }
            self._chosen[sense] = [column for column in dict.fromkeys(ranked) if column in best]

    def _free(self, column: str, shared: Iterable[str] = ()) -> bool:
        return column in shared or not any(column in taken for taken in self._chosen.values())

    def _named(self, *senses: str) -> list[str]:
        return named(filter(self._free, self._survey.values), *senses)

    def _role_columns(self) -> list[str]:
        """Find the role's column by its values, since type, source or sender may hold anything."""
        survey = self._survey
        if survey.shapes - {None}:
            return (
                ["role", *self._named("role", "kind", "name")]
                if None in survey.shapes
                else ["role"]
            )
        stated, speakers = self._named("role"), self._named("name")
        others = [c for c in survey.values if self._free(c) and not self._is_about_words(c)]
        ranked: list[tuple[list[str], Callable[[str], bool]]] = [
            (stated, lambda c: ASSISTANT in survey.roles(c)),
            (self._named("flag"), survey.has_flags),
            (others, self._has_both_roles),
            (stated, lambda c: True),
            # In "user,bot", the user may well have typed "bot".
            ([] if self._named("reply") else speakers, lambda c: ASSISTANT in survey.roles(c)),
            (speakers, lambda c: USER in survey.roles(c) and not self._named("reply")),
        ]
        return [column for columns, test in ranked for column in columns if test(column)][:1]

    def _is_about_words(self, column: str) -> bool:
        return any(means(column, sense) for sense in ("text", "prompt", "reply", "listener"))

    def _has_both_roles(self, column: str) -> bool:
        roles = self._survey.roles(column)
        return {USER, ASSISTANT} <= set(roles) and roles.count(None) * 2 <= len(roles)

    def _choose_words(self) -> None:
        """Choose the column of the text, or else those of a prompt and its reply."""
        survey = self._survey

        def worded(*senses: str) -> list[str]:
            return list(filter(survey.has_words, self._named(*senses)))

        if survey.shapes - {None}:
            self._choose("text", ["content", *self._named("text")])
            return
        if self["reply"] or not (self["text"] or self._tells_replies()):
            prompts = self["prompt"] or self["text"] or worded("prompt", "text")
            # A column called "model" mostly names one, and only seldom holds its words.
            machines = [column for column in worded("machine") if not all(survey.roles(column))]
            replies = worded("reply") + ([] if prompts else machines)
            prompts = prompts or worded("human")
            if prompts and (self["reply"] or replies):
                self._choose("prompt", prompts)
                self._choose("reply", replies)
            if self["reply"]:
                self._chosen |= {"role": [], "text": []}
                return
        self._choose("text", self._chosen.pop("prompt", []) or self._named("text", "prompt"))

    def _tells_replies(self) -> bool:
        survey = self._survey
        return any(ASSISTANT in survey.roles(c) or survey.has_flags(c) for c in self["role"])

    def _user_columns(self) -> Iterable[str]:
        """In a log without roles, a column such as "user" names the speakers of one chat."""
        senses = USER_SENSES if self["role"] or self["reply"] else ("user", "customer")
        for column in self._named(*senses):
            if self._survey.values[column] and not self._is_the_messages_uid(column):
                yield column

    def _is_the_messages_uid(self, column: str) -> bool:
        """Whether a column called uid has a new value in every record, the replies included."""
        never_repeats = column in self._survey.unique and len(self._survey.values[column]) > 3
        return never_repeats and bool(spelled([column], "uid")) and self._tells_replies()

    def _time_columns(self) -> Iterable[str]:
        """Rank the columns of times. One with a usual name counts even if its values are bad."""
        survey = self._survey

        def trusted(sense: str) -> list[str]:
            return [c for c in self._named(sense) if not survey.has_dateless_times(c)]

        def has_a_clock(column: str) -> bool:
            return any(":" in value for value in survey.values[column])

        possible = list(filter(survey.has_times, self._named("possible time")))
        return [*trusted("time"), *filter(has_a_clock, possible), *trusted("date"), *possible]

    def _clock_columns(self) -> Iterable[str]:
        survey = self._survey
        for column in self._named("clock") if self["time"] else ():
            if survey.has_clocks(column) or (
                spelled([column], "time") and not survey.has_times(column)
            ):
                yield column

    def _names_conversations(self, column: str) -> bool:
        # In a model's own message, `channel` tells its thoughts from its answer.
        is_the_models = column == "channel" and None not in self._survey.shapes
        return self._survey.has_labels(column) and not is_the_models


def can_be_a_log(names: list[str], given: Mapping[str, str]) -> bool:
    """Whether columns of these names hold messages with their speakers, or exchanges."""

    def has(*senses: str) -> set[str]:
        chosen = (spelled(names, given[sense]) for sense in senses if given.get(sense))
        return {*named(names, *senses), *(column for some in chosen for column in some)}

    if any(given.get(sense) and spelled(names, given[sense]) for sense in ("text", "prompt")):
        return True
    if has("reply") and has("prompt", "text", "human"):
        return True
    if has("human") and has("machine"):
        return True
    return bool(has("text") and has("role", "name", "flag", "kind"))
