#pragma once

#include <optional>

#include "host/bootstrap/admission.hpp"

namespace tutti::host {

/// Joins the job of a launcher that speaks PMI-1 or PMIx, and waits for all its ranks to do so.
/// Nothing if the environment shows no launcher, or a job of one process.
///
/// Throws an Error if this process is one of several and cannot reach its launcher. Each would
/// otherwise compute alone, as rank 0 of 1, and nobody would be told. A failure after that ends the
/// job, for whose other ranks there is no way on. A process can join once.
std::optional<Admission> join_foreign_launcher();

}  // namespace tutti::host
