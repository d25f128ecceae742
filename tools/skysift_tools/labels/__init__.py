"""Read folders of labelled pictures, as labelling tools export them."""
