<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libxcomm.so.0'>
<!-- SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause -->
  <elf-function-symbols>
    <elf-symbol name='xcomm_accept' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_address_peer' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_am_max_header' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_am_of' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_am_remove_handler' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_am_send' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_am_sendv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_am_set_handler' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_atomic' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_cancel' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_connect' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_connect_worker' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_context_create' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_context_destroy' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_ep_close' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_ep_set_value' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_fence' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_flush' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_get' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_getv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_kind_name' version='XCOMM_2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_listen' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_listener_close' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_memory_domain' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_msg_discard' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_msg_recv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_msg_recvv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_parse_encryption' version='XCOMM_2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_parse_transports' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_poll' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_put' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_put_notify' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_putv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_query' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_region_close' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_region_create' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_region_destroy' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_region_map' version='XCOMM_2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_reject' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_resolve' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_route' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_sockaddr_text' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_spin' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_stream_ready' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_stream_recv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_stream_recvv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_stream_send' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_stream_sendv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_stream_shutdown' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_strerror' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_submit' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_tag_probe' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_tag_recv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_tag_recvv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_tag_send' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_tag_sendv' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_transport_name' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_wait' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_wait_for' version='XCOMM_2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_wake' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_worker_address' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_worker_create' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_worker_destroy' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_worker_fd' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='xcomm_worker_peer' version='XCOMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='&lt;artificial&gt;-c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <enum-decl name='xcomm_atomic_op' id='05703f32'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='XCOMM_ATOMIC_ADD' value='0'/>
      <enumerator name='XCOMM_ATOMIC_AND' value='1'/>
      <enumerator name='XCOMM_ATOMIC_OR' value='2'/>
      <enumerator name='XCOMM_ATOMIC_XOR' value='3'/>
      <enumerator name='XCOMM_ATOMIC_SWAP' value='4'/>
      <enumerator name='XCOMM_ATOMIC_COMPARE_SWAP' value='5'/>
      <enumerator name='XCOMM_ATOMIC_MUL' value='6'/>
      <enumerator name='XCOMM_ATOMIC_MIN' value='7'/>
      <enumerator name='XCOMM_ATOMIC_MAX' value='8'/>
      <enumerator name='XCOMM_ATOMIC_UMIN' value='9'/>
      <enumerator name='XCOMM_ATOMIC_UMAX' value='10'/>
      <enumerator name='XCOMM_ATOMIC_LOGICAL_AND' value='11'/>
      <enumerator name='XCOMM_ATOMIC_LOGICAL_OR' value='12'/>
      <enumerator name='XCOMM_ATOMIC_LOGICAL_XOR' value='13'/>
      <enumerator name='XCOMM_ATOMIC_FADD' value='14'/>
      <enumerator name='XCOMM_ATOMIC_FMUL' value='15'/>
      <enumerator name='XCOMM_ATOMIC_FMIN' value='16'/>
      <enumerator name='XCOMM_ATOMIC_FMAX' value='17'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__socklen_t' type-id='f0981eeb' id='83f97a0a'/>
    <typedef-decl name='__u64' type-id='f0981eec' id='d3130597'/>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eed' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='size_t' type-id='f0981eed' id='b59d7dce'/>
    <typedef-decl name='socklen_t' type-id='83f97a0a' id='6b2697b0'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <typedef-decl name='xcomm_handle' type-id='d3130597' id='785cd21f'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eed'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='f0981eec'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='0f042891' const='yes' id='fb4943b2'/>
    <pointer-type-def type-id='fb4943b2' size-in-bits='64' id='2c556848'/>
    <qualified-type-def type-id='5221b18a' const='yes' id='9fb24b7f'/>
    <pointer-type-def type-id='9fb24b7f' size-in-bits='64' id='baac96cf'/>
    <qualified-type-def type-id='1ef1913c' const='yes' id='0bd3f61f'/>
    <pointer-type-def type-id='0bd3f61f' size-in-bits='64' id='d3ac956f'/>
    <qualified-type-def type-id='740b4a0e' const='yes' id='10e31877'/>
    <pointer-type-def type-id='10e31877' size-in-bits='64' id='f27f5a67'/>
    <qualified-type-def type-id='118c0842' const='yes' id='4029090b'/>
    <pointer-type-def type-id='4029090b' size-in-bits='64' id='21995ef3'/>
    <qualified-type-def type-id='5a1cb533' const='yes' id='0cc79d82'/>
    <pointer-type-def type-id='0cc79d82' size-in-bits='64' id='c63d2f78'/>
    <qualified-type-def type-id='b5e0e7e9' const='yes' id='eb33f84e'/>
    <pointer-type-def type-id='eb33f84e' size-in-bits='64' id='a6d0056c'/>
    <qualified-type-def type-id='d14fd5f1' const='yes' id='e9a2ad8e'/>
    <pointer-type-def type-id='e9a2ad8e' size-in-bits='64' id='6f17592c'/>
    <qualified-type-def type-id='5019d1ba' const='yes' id='f0383a21'/>
    <pointer-type-def type-id='f0383a21' size-in-bits='64' id='33835f51'/>
    <qualified-type-def type-id='fe1e4c12' const='yes' id='c4311c8b'/>
    <pointer-type-def type-id='c4311c8b' size-in-bits='64' id='7a501173'/>
    <qualified-type-def type-id='3bd73eb0' const='yes' id='6df8ff4f'/>
    <pointer-type-def type-id='6df8ff4f' size-in-bits='64' id='83fa0bff'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='06b72fe4' size-in-bits='64' id='e37f0342'/>
    <pointer-type-def type-id='b96825af' size-in-bits='64' id='ae3e8ca6'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <pointer-type-def type-id='1ef1913c' size-in-bits='64' id='8533073a'/>
    <pointer-type-def type-id='118c0843' size-in-bits='64' id='9117ad80'/>
    <pointer-type-def type-id='0bc2a1af' size-in-bits='64' id='7c3abf47'/>
    <pointer-type-def type-id='7c3abf47' size-in-bits='64' id='fd7b5897'/>
    <pointer-type-def type-id='6d90c0c4' size-in-bits='64' id='4e203ff2'/>
    <pointer-type-def type-id='785cd21f' size-in-bits='64' id='6db50f10'/>
    <pointer-type-def type-id='63037570' size-in-bits='64' id='07c0dda6'/>
    <pointer-type-def type-id='4c0a87bc' size-in-bits='64' id='67eee64a'/>
    <pointer-type-def type-id='e84e51c0' size-in-bits='64' id='228564d6'/>
    <pointer-type-def type-id='fe1e4c12' size-in-bits='64' id='b343ddd0'/>
    <pointer-type-def type-id='b343ddd0' size-in-bits='64' id='2dd6708e'/>
    <class-decl name='iovec' is-struct='yes' visibility='default' is-declaration-only='yes' id='0f042891'/>
    <class-decl name='iovec' is-struct='yes' visibility='default' is-declaration-only='yes' id='0f042892'/>
    <class-decl name='iovec' is-struct='yes' visibility='default' is-declaration-only='yes' id='0f042893'/>
    <class-decl name='iovec' is-struct='yes' visibility='default' is-declaration-only='yes' id='0f042894'/>
    <class-decl name='sockaddr' is-struct='yes' visibility='default' is-declaration-only='yes' id='5221b18a'/>
    <class-decl name='sockaddr' is-struct='yes' visibility='default' is-declaration-only='yes' id='5221b18b'/>
    <class-decl name='sockaddr' is-struct='yes' visibility='default' is-declaration-only='yes' id='5221b18c'/>
    <class-decl name='sockaddr_storage' is-struct='yes' visibility='default' is-declaration-only='yes' id='06b72fe4'/>
    <class-decl name='xcomm_address' is-struct='yes' visibility='default' is-declaration-only='yes' id='1ef1913c'/>
    <class-decl name='xcomm_am' is-struct='yes' visibility='default' is-declaration-only='yes' id='740b4a0e'/>
    <class-decl name='xcomm_completion' is-struct='yes' visibility='default' is-declaration-only='yes' id='118c0842'/>
    <class-decl name='xcomm_completion' is-struct='yes' visibility='default' is-declaration-only='yes' id='118c0843'/>
    <class-decl name='xcomm_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='0bc2a1af'/>
    <class-decl name='xcomm_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='0bc2a1b0'/>
    <class-decl name='xcomm_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='0bc2a1b1'/>
    <class-decl name='xcomm_context_attr' is-struct='yes' visibility='default' is-declaration-only='yes' id='5a1cb533'/>
    <class-decl name='xcomm_device_port' is-struct='yes' visibility='default' is-declaration-only='yes' id='6d90c0c4'/>
    <class-decl name='xcomm_ep_attr' is-struct='yes' visibility='default' is-declaration-only='yes' id='b5e0e7e9'/>
    <class-decl name='xcomm_info' is-struct='yes' visibility='default' is-declaration-only='yes' id='63037570'/>
    <class-decl name='xcomm_memory_domain' is-struct='yes' visibility='default' is-declaration-only='yes' id='4c0a87bc'/>
    <class-decl name='xcomm_range' is-struct='yes' visibility='default' is-declaration-only='yes' id='d14fd5f1'/>
    <class-decl name='xcomm_region' is-struct='yes' visibility='default' is-declaration-only='yes' id='e84e51c0'/>
    <class-decl name='xcomm_region_attr' is-struct='yes' visibility='default' is-declaration-only='yes' id='5019d1ba'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c12'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c13'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c14'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c15'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c16'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c17'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c18'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c19'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c1a'/>
    <class-decl name='xcomm_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='fe1e4c1b'/>
    <class-decl name='xcomm_worker_attr' is-struct='yes' visibility='default' is-declaration-only='yes' id='3bd73eb0'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='xcomm_am_set_handler' mangled-name='xcomm_am_set_handler' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_am_set_handler@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_am_remove_handler' mangled-name='xcomm_am_remove_handler' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_am_remove_handler@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_am_max_header' mangled-name='xcomm_am_max_header' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_am_max_header@@XCOMM_1'>
      <parameter type-id='7a501173'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='xcomm_am_of' mangled-name='xcomm_am_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_am_of@@XCOMM_1'>
      <parameter type-id='7a501173'/>
      <parameter type-id='21995ef3'/>
      <return type-id='f27f5a67'/>
    </function-decl>
    <function-decl name='xcomm_am_send' mangled-name='xcomm_am_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_am_send@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_am_sendv' mangled-name='xcomm_am_sendv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_am_sendv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_context_create' mangled-name='xcomm_context_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_context_create@@XCOMM_1'>
      <parameter type-id='c63d2f78'/>
      <parameter type-id='fd7b5897'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_context_destroy' mangled-name='xcomm_context_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_context_destroy@@XCOMM_1'>
      <parameter type-id='7c3abf47'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='xcomm_route' mangled-name='xcomm_route' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_route@@XCOMM_1'>
      <parameter type-id='7c3abf47'/>
      <parameter type-id='baac96cf'/>
      <parameter type-id='6b2697b0'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='4e203ff2'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_worker_address' mangled-name='xcomm_worker_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_worker_address@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='f0981eeb'/>
      <parameter type-id='a6d0056c'/>
      <parameter type-id='8533073a'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_address_peer' mangled-name='xcomm_address_peer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_address_peer@@XCOMM_1'>
      <parameter type-id='d3ac956f'/>
      <return type-id='785cd21f'/>
    </function-decl>
    <function-decl name='xcomm_listen' mangled-name='xcomm_listen' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_listen@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='baac96cf'/>
      <parameter type-id='6b2697b0'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='a6d0056c'/>
      <parameter type-id='6db50f10'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_listener_close' mangled-name='xcomm_listener_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_listener_close@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_accept' mangled-name='xcomm_accept' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_accept@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='a6d0056c'/>
      <parameter type-id='6db50f10'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_reject' mangled-name='xcomm_reject' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_reject@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_connect' mangled-name='xcomm_connect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_connect@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='baac96cf'/>
      <parameter type-id='6b2697b0'/>
      <parameter type-id='a6d0056c'/>
      <parameter type-id='6db50f10'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_connect_worker' mangled-name='xcomm_connect_worker' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_connect_worker@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='d3ac956f'/>
      <parameter type-id='a6d0056c'/>
      <parameter type-id='6db50f10'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_query' mangled-name='xcomm_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_query@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='07c0dda6'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_ep_set_value' mangled-name='xcomm_ep_set_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_ep_set_value@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_ep_close' mangled-name='xcomm_ep_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_ep_close@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_parse_transports' mangled-name='xcomm_parse_transports' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_parse_transports@@XCOMM_1'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='ae3e8ca6'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_parse_encryption' mangled-name='xcomm_parse_encryption' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_parse_encryption@@XCOMM_2'>
      <parameter type-id='80f4b756'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_transport_name' mangled-name='xcomm_transport_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_transport_name@@XCOMM_1'>
      <parameter type-id='f0981eeb'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='xcomm_kind_name' mangled-name='xcomm_kind_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_kind_name@@XCOMM_2'>
      <parameter type-id='f0981eeb'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='xcomm_strerror' mangled-name='xcomm_strerror' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_strerror@@XCOMM_1'>
      <parameter type-id='95e97e5e'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='xcomm_poll' mangled-name='xcomm_poll' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_poll@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='9117ad80'/>
      <parameter type-id='f0981eeb'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_wait' mangled-name='xcomm_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_wait@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='9117ad80'/>
      <parameter type-id='f0981eeb'/>
      <parameter type-id='9da381c4'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_wait_for' mangled-name='xcomm_wait_for' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_wait_for@@XCOMM_2'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9117ad80'/>
      <parameter type-id='9da381c4'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_spin' mangled-name='xcomm_spin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_spin@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='9117ad80'/>
      <parameter type-id='f0981eeb'/>
      <parameter type-id='9da381c4'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_region_create' mangled-name='xcomm_region_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_region_create@@XCOMM_1'>
      <parameter type-id='7c3abf47'/>
      <parameter type-id='33835f51'/>
      <parameter type-id='228564d6'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_region_close' mangled-name='xcomm_region_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_region_close@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='228564d6'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_region_destroy' mangled-name='xcomm_region_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_region_destroy@@XCOMM_1'>
      <parameter type-id='7c3abf47'/>
      <parameter type-id='228564d6'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_memory_domain' mangled-name='xcomm_memory_domain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_memory_domain@@XCOMM_1'>
      <parameter type-id='7c3abf47'/>
      <parameter type-id='f0981eeb'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='67eee64a'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_region_map' mangled-name='xcomm_region_map' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_region_map@@XCOMM_2'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_submit' mangled-name='xcomm_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_submit@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_put' mangled-name='xcomm_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_put@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_put_notify' mangled-name='xcomm_put_notify' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_put_notify@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_putv' mangled-name='xcomm_putv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_putv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='6f17592c'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_get' mangled-name='xcomm_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_get@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_getv' mangled-name='xcomm_getv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_getv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='6f17592c'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_atomic' mangled-name='xcomm_atomic' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_atomic@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='05703f32'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_flush' mangled-name='xcomm_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_flush@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_fence' mangled-name='xcomm_fence' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_fence@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_resolve' mangled-name='xcomm_resolve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_resolve@@XCOMM_1'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e37f0342'/>
      <parameter type-id='f0981eeb'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_sockaddr_text' mangled-name='xcomm_sockaddr_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_sockaddr_text@@XCOMM_1'>
      <parameter type-id='baac96cf'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_stream_send' mangled-name='xcomm_stream_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_stream_send@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_stream_sendv' mangled-name='xcomm_stream_sendv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_stream_sendv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_stream_recv' mangled-name='xcomm_stream_recv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_stream_recv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_stream_recvv' mangled-name='xcomm_stream_recvv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_stream_recvv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_stream_shutdown' mangled-name='xcomm_stream_shutdown' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_stream_shutdown@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_stream_ready' mangled-name='xcomm_stream_ready' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_stream_ready@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_tag_send' mangled-name='xcomm_tag_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_tag_send@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_tag_sendv' mangled-name='xcomm_tag_sendv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_tag_sendv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_tag_recv' mangled-name='xcomm_tag_recv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_tag_recv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_tag_recvv' mangled-name='xcomm_tag_recvv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_tag_recvv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_tag_probe' mangled-name='xcomm_tag_probe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_tag_probe@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_msg_recv' mangled-name='xcomm_msg_recv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_msg_recv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_msg_recvv' mangled-name='xcomm_msg_recvv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_msg_recvv@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='2c556848'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_msg_discard' mangled-name='xcomm_msg_discard' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_msg_discard@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='785cd21f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_cancel' mangled-name='xcomm_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_cancel@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_worker_create' mangled-name='xcomm_worker_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_worker_create@@XCOMM_1'>
      <parameter type-id='7c3abf47'/>
      <parameter type-id='83fa0bff'/>
      <parameter type-id='2dd6708e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_worker_destroy' mangled-name='xcomm_worker_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_worker_destroy@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='xcomm_worker_fd' mangled-name='xcomm_worker_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_worker_fd@@XCOMM_1'>
      <parameter type-id='7a501173'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='xcomm_worker_peer' mangled-name='xcomm_worker_peer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_worker_peer@@XCOMM_1'>
      <parameter type-id='7a501173'/>
      <return type-id='785cd21f'/>
    </function-decl>
    <function-decl name='xcomm_wake' mangled-name='xcomm_wake' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='xcomm_wake@@XCOMM_1'>
      <parameter type-id='b343ddd0'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
