"""Every shipped file, with its layout."""

from skysift_engines.networks import SCOUT, SHIPPED, SHIPPED_VEHICLES, VEHICLES, VERIFIER, verifier_beside

MODELS = dict.fromkeys(SHIPPED.values(), SCOUT) | dict.fromkeys(map(verifier_beside, SHIPPED.values()), VERIFIER)
MODELS[SHIPPED_VEHICLES] = VEHICLES
