/* One thread carries out all transfers, so that they share connections, TLS sessions and the list
 * of authorities, which takes tens of milliseconds to parse. */
#pragma once

#include <curl/curl.h>

/* As curl_easy_perform(), except that the handle's callbacks run on that thread. */
CURLcode transfers_perform(CURL *curl);
