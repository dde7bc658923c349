#pragma once

#include <memory>

#include "host/bootstrap/admission.hpp"
#include "host/bootstrap/foreign/client.hpp"

namespace tutti::host::foreign {

/// Takes this process into the job of `client`, which it keeps until it exits. Waits for all ranks,
/// and on a failure ends the job with a message.
Admission enter_job(std::unique_ptr<Client> client);

}  // namespace tutti::host::foreign
