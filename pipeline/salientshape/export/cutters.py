"""Choose how photos are cut outside a run: on their own, or as a stored keyword's were."""

from salientshape.config.saliency import SaliencyChoice, choose
from salientshape.config.settings import Settings
from salientshape.errors import UsageError
from salientshape.images.inputs import Path
from salientshape.stages.cutter import Cutter, require_extra
from salientshape.store.reader import StoreReader


def make_cutter(
    saliency: str | None = None, prior: StoreReader | Path | None = None, keyword: str | None = None
) -> Cutter:
    """A cutter for single photos, or with the prior and settings of a stored keyword."""
    if prior is None:
        if keyword is not None:
            raise UsageError("A keyword picks a prior, so give the results as the prior too.")
        return Cutter(Settings(), choose(saliency or Settings().saliency))
    results = prior if isinstance(prior, StoreReader) else StoreReader(prior)
    if len(keywords := results.select(keyword)) > 1:
        raise UsageError(f"Say which keyword's prior to use: {', '.join(keywords[:20])}.")
    stored = results.stored(keywords[0])
    if (weights := stored.prior()) is None:
        raise UsageError(
            f"{keywords[0]!r} has no prior, because its run had no group round or found no object."
        )
    settings = stored.record.settings
    require_extra(settings)
    choice = choose(saliency) if saliency else SaliencyChoice(settings.saliency, stored.model())
    return Cutter(settings, choice, weights)
