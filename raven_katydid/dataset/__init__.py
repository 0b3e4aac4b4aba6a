"""From labelled recordings to the segments that a network is trained on."""
