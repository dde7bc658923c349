tutti_layer(collective
  SOURCES allgather.cpp allreduce.cpp alltoall.cpp barrier.cpp bcast.cpp board_reduce.cpp
          board_turn.cpp calibration.cpp call.cpp channel.cpp cost_model.cpp deputy.cpp
          estimate.cpp execution.cpp gather.cpp host_layout.cpp inter.cpp neighbor.cpp operands.cpp
          peers.cpp planner.cpp reduce.cpp reduce_parts.cpp reduce_scatter.cpp scan.cpp scatter.cpp
          side.cpp steps.cpp tuning.cpp
  USES message op group)
