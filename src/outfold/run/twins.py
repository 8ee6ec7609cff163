"""Fit equal candidates once on each training set."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from outfold.core.dispatch import Binding
from outfold.run.jobs import Span
from outfold.run.store.digests import Digester, Opaque


class Twins:
    """Finds spans that ask equal estimators the same question, in one job or in several."""

    def __init__(self) -> None:
        self._digest = Digester(by_identity=True)
        self._identities: WeakKeyDictionary[Binding, Hashable] = WeakKeyDictionary()

    def merged(self, spans: Sequence[Span]) -> Sequence[Span]:
        if all(span.whole.binding is spans[0].whole.binding for span in spans):
            return spans
        alike: dict[Hashable, list[Span]] = {}
        for span in spans:
            alike.setdefault(self._question(span), []).append(span)
        return [_merge(*group) for group in alike.values()]

    def _question(self, span: Span) -> Hashable:
        task, request = span.whole, span.whole.request
        asked = (request.round, request.splits, request.need, request.members.tobytes())
        return self._identity(task.binding), asked, task.first, task.is_refit

    def _identity(self, binding: Binding) -> Hashable:
        if binding not in self._identities:
            family = binding.family
            self._identities[binding] = object()
            with suppress(Opaque):
                digest = self._digest(list(family.estimators))
                self._identities[binding] = type(family), family.data, digest
        return self._identities[binding]


def _merge(first: Span, *others: Span) -> Span:
    if not others:
        return first
    twins = [(span.whole.job, span.whole.binding) for span in others]
    return Span(replace(first.whole, twins=twins), first.step)
