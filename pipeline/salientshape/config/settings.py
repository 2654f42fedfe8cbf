"""The settings of a run. The defaults are the paper's values."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from salientshape_ops.appearance.base import Precision
from salientshape_ops.ranking.pruning import Pruning, RankingName

Share = Annotated[float, Field(gt=0, le=1)]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Keep(Strict):
    """The share of photos that each pruning stage keeps (sections 3.2 and 4.1 of the paper)."""

    scene_complexity: Share = Pruning.scene_complexity
    imprecise_cut: Share = Pruning.imprecise_cut
    incompleteness: Share = Pruning.incompleteness
    circularity: Share = Pruning.circularity
    solidity: Share = Pruning.solidity
    fourier: Share = Pruning.fourier


class Neural(Strict):
    """The models of `appearance: neural`, each a name on the Hugging Face hub or a folder."""

    feature_model: str | None = None
    text_model: str | None = None
    precision: Precision = "auto"


class Settings(Strict):
    """docs/settings.md describes each one."""

    saliency: str = "learned"
    appearance: Literal["learned", "color", "neural"] = "learned"
    rounds: int = Field(default=1, ge=0, le=10)
    exemplars: int = Field(default=Pruning.exemplars, ge=1, le=1000)
    gaussians: int = Field(default=8, ge=1, le=64)
    prior_weight: float | None = Field(default=None, ge=0, le=1)
    ranking: RankingName = Pruning.ranking
    keep: Keep = Keep()
    neural: Neural = Neural()

    batch_size: int | None = Field(default=None, ge=1, le=1024)
    photo_seconds: float = Field(default=120, gt=0, le=86_400)
    allow_private_urls: bool = False
    keep_originals: bool = True

    def of_results(self) -> dict[str, object]:
        """The settings that results depend on; the others only shape how the work is done."""
        others = {"batch_size", "photo_seconds", "allow_private_urls", "keep_originals"}
        return self.model_dump(exclude=others)
