"""Arrays in, arrays out: saliency, cuts, reliability, shape and appearance.

Arrays are indexed [row, column]. Points and boxes are given as x (column) then y (row).
"""
