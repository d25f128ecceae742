"""Every shipped file, with its layout."""

from skysift_engines.networks import SCOUT, SHIPPED, SHIPPED_VEHICLES, VEHICLES, VERIFIER, verifier_beside

MODELS = dict.fromkeys(SHIPPED.values(), SCOUT) | {
    verifier_beside(SHIPPED["person"]): VERIFIER,
    SHIPPED_VEHICLES: VEHICLES,
}
