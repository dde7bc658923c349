package tutti;

/** In the order of the C++ enumeration. */
enum Kind {
  BARRIER,
  BCAST,
  SCATTER,
  GATHER,
  ALLGATHER,
  ALLTOALL,
  REDUCE,
  ALLREDUCE,
  SCAN,
  EXSCAN,
  SPLIT
}
