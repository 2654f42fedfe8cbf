# The job that `make demo` runs, on the synthetic photos that it first paints into demo/.
# Copy this file for photos of your own; docs/training-set.md describes every key.
keywords:
  fish:
    images: demo/fish/images       # any fsspec URL; a relative path starts at this file
    sketch: demo/fish/sketch.png   # one, a list, or none
    truth: demo/fish/masks         # optional, for `evaluate`
  mushroom:
    images: demo/mushroom/images
    sketch: demo/mushroom/sketch.png
    truth: demo/mushroom/masks
  starfish:
    images: demo/starfish/images
    sketch: demo/starfish/sketch.png
    truth: demo/starfish/masks
settings:                          # optional; the paper's values are the defaults
  rounds: 2
