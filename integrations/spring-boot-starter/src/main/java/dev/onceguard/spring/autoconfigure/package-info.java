/** Makes the beans from the {@code onceguard.*} properties. Applications name nothing here. */
@NullMarked
package dev.onceguard.spring.autoconfigure;

import org.jspecify.annotations.NullMarked;
