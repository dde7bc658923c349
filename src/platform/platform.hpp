#pragma once

#include "platform/bootstrap.hpp"
#include "platform/clock.hpp"
#include "platform/mutex.hpp"
#include "platform/partitioner.hpp"
#include "platform/process_memory.hpp"
#include "platform/transport.hpp"
#include "platform/waiting.hpp"

namespace tutti::platform {

class Files;
class Judge;
class OtherJobs;
class SharedRegions;
class Sites;
class TopologyLog;

/// All that a rank needs from outside. The parts outlive the rank.
struct Platform {
  Bootstrap& bootstrap;
  Clock& clock;
  Waiting& waiting;
  Mutex& mutex;
  ProcessMemory* process_memory = nullptr;  ///< Null if processes cannot reach each other's.
  Transport* network = nullptr;             ///< Null if the whole job shares memory.
  Partitioner* partitioner = nullptr;       ///< Null if there is none.
  Files* files = nullptr;                   ///< Null if there are none.
  SharedRegions* regions = nullptr;         ///< Null if processes can share no more memory.
  OtherJobs* other_jobs = nullptr;          ///< Null if the job cannot meet any.
  Judge* judge = nullptr;                   ///< Null if no wait is ever questioned.
  TopologyLog* topology_log = nullptr;      ///< Null if nobody asks what reordering would save.
  Sites* sites = nullptr;                   ///< The rank adds it from its surroundings.
  bool has_cores_for_threads = false;  ///< Whether two threads of the rank may well run at once.
};

}  // namespace tutti::platform
