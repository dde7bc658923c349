#pragma once

#include <memory>

#include "host/bootstrap/admission.hpp"
#include "host/bootstrap/foreign/client.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::host::foreign {

/// Takes this process into the job of `client`, which it keeps until it exits. Waits for all ranks,
/// and on a failure ends the job with a message.
Admission enter_job(std::unique_ptr<Client> client);

/// Another launcher would end a spawned job with this one. So if one has started this process, its
/// exit waits for the other end of the socket to close, and fails if that says anything.
void outlast(Descriptor spawned_launcher);

}  // namespace tutti::host::foreign
