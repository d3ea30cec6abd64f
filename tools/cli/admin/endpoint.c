// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>

#include "admin/endpoint.h"
#include "link/explain.h"
#include "format/json.h"
#include "format/table.h"
#include "text.h"

void endpoint_complete(struct json_object *endpoint)
{
	struct json_object *attempts = json_array_at(endpoint, "failed_transports"), *attempt;
	char why[CELL_SIZE] = "";

	json_array_at(endpoint, "lanes");
	json_array_at(endpoint, "credits");
	json_for_each(attempt, attempts)
		text_add(why, sizeof(why), ", ", "%s: %s", json_string(attempt, "transport"),
			 explain_attempt(json_string(attempt, "transport"),
					 json_string(attempt, "error")));
	if (json_object_get_boolean(json_get(endpoint, "accepted")))
		strcpy(why, "the client's choice");
	if (json_number(json_get(endpoint, "counters"), "moves"))
		strcpy(why, "moved there");
	json_add(endpoint, "why", json_new_text(*why ? why : "first choice"));
}
