"""From a colour fundus photograph to the colour of its retinal background."""
