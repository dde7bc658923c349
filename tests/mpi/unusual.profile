tutti-profile 1
# Far from the defaults, and with sizes that are no multiples of a cache line.
bypass_cache = off
smallest_piece = 5000
largest_piece = 100001
smallest_single_copy = 1
