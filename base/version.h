/* The release number. It is in no hashed blob. */
#pragma once

#define HUTCH_VERSION "0.2.0"
