tutti_layer(collective
  SOURCES allgather.cpp allreduce.cpp alltoall.cpp barrier.cpp bcast.cpp board_blocks.cpp
          board_neighbours.cpp board_reduce.cpp board_seat.cpp board_stock.cpp board_tree.cpp
          board_tree_algorithms.cpp board_turn.cpp board_use.cpp
          calibration.cpp call.cpp channel.cpp cost_model.cpp
          estimate.cpp execution.cpp gather.cpp host_layout.cpp inter.cpp neighbor.cpp operands.cpp
          peers.cpp planner.cpp reduce.cpp reduce_parts.cpp reduce_scatter.cpp scan.cpp scatter.cpp
          shortcuts.cpp side.cpp steps.cpp tuning.cpp
  USES message op group)

# GCC pairs up pointers that were stored one by one, and the wide load then stalls for longer than a
# dozen instructions take.
target_compile_options(tutti_collective PRIVATE -fno-tree-slp-vectorize)
