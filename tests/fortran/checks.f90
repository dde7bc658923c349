! What the test programs share. A failed check ends the job.
subroutine check(holds, what)
  implicit none
  logical, intent(in) :: holds
  character(len=*), intent(in) :: what
  if (holds) return
  print '(2a)', 'FAILED: ', what
  stop 1
end subroutine
