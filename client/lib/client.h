// What the command may do with a client, beyond the public calls.
#pragma once

#include "base/job.h"

#include <winnow/winnow.h>

// Jobs in process keep the indexes of libraries there.
void client_use_store(winnow_client *client, derived_store *store);
