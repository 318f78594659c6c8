// A rebuilt archive has most of its entries in common with the last build. Sent in parts, each
// offered by its hash, only those that changed cross the network.
#pragma once

#include "base/job.h"

#include <winnow/types.h>

// The files, with each archive cut into parts. One that is damaged stays whole, for the daemon to
// report. The list lasts as long as the job.
winnow_files cut_into_parts(job *j, winnow_files files);
