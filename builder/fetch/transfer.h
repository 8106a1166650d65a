/* What single requests and parallel downloads share: libcurl's settings, and when to try again. */
#pragma once

#include <curl/curl.h>

#include "builder/fetch/http.h"

#define TRANSFER_ATTEMPTS 4 /* the waits between them come to under two seconds */

/* Starts as {0}, and must not move while it is open. */
struct transfer {
    CURL *curl;
    struct curl_slist *headers;
    const struct http_request *request;
    char complaint[CURL_ERROR_SIZE];
};

void transfer_close(struct transfer *transfer);
#define AUTO_TRANSFER CLEANUP(transfer_close)

/* Sets everything but where the answer goes. REQUEST must outlive the transfer. */
MUST_USE bool transfer_open(struct transfer *transfer, const struct http_request *request,
                            struct error *err);

/* The answer's status; 200 for a local file. */
long transfer_status(const struct transfer *transfer);

/* Whether another attempt may end differently, and how long to wait after ATTEMPTS of them. */
bool transfer_may_recover(const struct transfer *transfer, CURLcode code);
uint64_t transfer_delay_ms(const struct transfer *transfer, unsigned attempts);

/* Fails unless CODE says that an answer came whole. */
MUST_USE bool transfer_check(const struct transfer *transfer, CURLcode code, struct error *err);
