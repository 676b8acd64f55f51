"""What every command does around its own work: print progress, and apply the shared options."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from microtopics.cli.shared import READING, given_options
from microtopics.core import progress
from microtopics.core.cluster import connect
from microtopics.core.executor import workers
from microtopics.taxonomy.synonyms import using_names


@dataclass
class Console:
    """One command's options, as the user gave them, and the notes and warnings so far."""

    options: dict[str, Any] = field(default_factory=given_options.get)
    messages: list[progress.Message] = field(default_factory=list)

    @property
    def reading(self) -> dict[str, Any]:
        """The options for reading the tables."""
        return {name: self.options[name] for name in READING}

    def hear(self, message: progress.Message) -> None:
        if message in self.messages:
            return
        prefix = "warning: " if message.level == "warning" else ""
        print(prefix + message.text, file=sys.stderr, flush=True)
        if message.level != "step":
            self.messages.append(message)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Run the block with the names, threads or cluster that the options ask for."""
        with ExitStack() as stack:
            stack.enter_context(progress.listening(self.hear))
            if self.options.get("names_dmp"):
                stack.enter_context(using_names(self.options["names_dmp"]))
            address = self.options.get("scheduler")
            client = stack.enter_context(connect(address)) if address else None
            stack.enter_context(workers(self.options.get("jobs"), client=client))
            yield
